"""The `instructmove` command. Each verb imports what it needs, so that help comes at once."""
