---
# The cluster_dns_ variables have their defaults in the role cluster_dns, and need not be set.
k3s_addon_state: present
