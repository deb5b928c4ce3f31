"""The hidden truth: a catalogue, its listeners and the kernel that plays one to the other."""
