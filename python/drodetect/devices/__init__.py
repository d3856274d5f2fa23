"""Live devices. Each is read in a child process, because a hung driver can only be killed."""
