---
# The role in a user's own play, with the add-on disabled by config; then the manifests directory is wiped.
provisioner:
  inventory:
    links:
      hosts: ${ANSIBLE_INVENTORY}
