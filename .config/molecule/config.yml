---
# Shared by the scenarios. None creates a cluster. Those for the lab read $ANSIBLE_INVENTORY, which "labctl exec" sets.
prerun: false
dependency:
  name: galaxy
  enabled: false
driver:
  name: default
  options:
    managed: false
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
verifier:
  name: testinfra
  options:
    p: "no:cacheprovider"
scenario:
  test_sequence:
    - converge
    - idempotence
    - side_effect
    - verify
