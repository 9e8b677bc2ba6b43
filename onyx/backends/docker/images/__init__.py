"""Gets toolchain images, from a registry or from Debian, and prepares them for speed."""
