"""Real engines, images and servers for the tests, all made on this machine."""
