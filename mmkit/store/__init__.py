"""Where things are kept: settings, the workspace, guarded outputs, the cache and pinned downloads."""
