---
# site.yml on a k3s cluster that you have. It changes that cluster's DNS, and leaves it so:
#   CLUSTER_DNS_INVENTORY=$PWD/inventory.yml molecule test -s existing
provisioner:
  # Not a link, which would lose the group_vars beside the inventory.
  ansible_args:
    - --inventory=${CLUSTER_DNS_INVENTORY:-/dev/null}
verifier:
  name: ansible
scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
