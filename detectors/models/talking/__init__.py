"""Our own detectors of talking-head generators, which redraw a mouth or animate one portrait."""
