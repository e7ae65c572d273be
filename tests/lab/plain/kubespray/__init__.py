"""A stand-in for what kubespray does to cluster DNS. No part of kubespray is in the lab."""
