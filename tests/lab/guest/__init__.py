"""What runs inside every machine in place of an operating system's boot and systemd."""
