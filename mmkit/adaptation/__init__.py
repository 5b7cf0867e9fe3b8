"""Teach a pretrained model the Korean tokens that an extension adds."""
