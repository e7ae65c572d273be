---
# k3s_addon and k3s_manifest prepare a lab's one server, and then k3s starts on it.
provisioner:
  inventory:
    links:
      hosts: ${ANSIBLE_INVENTORY}
scenario:
  test_sequence:
    # Not as "prepare", which Molecule remembers and skips on the next lab.
    - side_effect unstart.yml
    - converge
    - side_effect
    # After the start, as when a play that prepares and installs is run again.
    - idempotence
    - verify
