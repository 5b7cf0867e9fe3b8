"""Where things are kept: settings, the workspace, safe writes and pinned downloads."""
