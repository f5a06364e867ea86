"""Each session is a Job. Images come from Docker, through a registry."""
