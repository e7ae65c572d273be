---
# Shared by the scenarios. They act on the cluster of $ANSIBLE_INVENTORY, which "labctl exec" sets.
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
  inventory:
    links:
      hosts: ${ANSIBLE_INVENTORY}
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
