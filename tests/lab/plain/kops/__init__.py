"""A stand-in for what kOps does to cluster DNS. No part of kOps is in the lab."""
