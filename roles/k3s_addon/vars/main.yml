---
# What the state of each role means. Our manifest and the add-on would undo each other, so they are never both on.
__k3s_addon_states_for:
  k3s_addon:
    present: {addon: present, manifest: untouched}
    absent: {addon: absent, manifest: absent}
  k3s_manifest:
    present: {addon: present, manifest: present}
    absent: {addon: untouched, manifest: absent}

__k3s_addon_state_names: [k3s_addon_state, k3s_manifest_state]
__k3s_addon_misspelt: >-
  {{ query('ansible.builtin.varnames', '(?i)^k3s_?(ad+_?ons?|mani?fe?sts?)_?s[aestu]{2,5}$')
     | difference(__k3s_addon_state_names) }}

# The servers that the variables or the inventory name, or else the hosts of the play.
__k3s_addon_cluster: >-
  {{ query('ansible.builtin.inventory_hostnames', (__k3s_addon_plan.servers or ansible_play_hosts_all) | join(',')) }}
# Those of them that were read together with this one.
__k3s_addon_plans: >-
  {{ __k3s_addon_cluster | intersect(ansible_play_batch) | map('extract', hostvars)
     | map(attribute='__k3s_addon_plan', default={}) | selectattr('host', 'defined') }}
__k3s_addon_started: "{{ __k3s_addon_plans | selectattr('has_started') | map(attribute='host') | sort }}"
__k3s_addon_unread: "{{ __k3s_addon_cluster | difference(__k3s_addon_plans | map(attribute='host')) | sort }}"
__k3s_addon_differing: >-
  {{ __k3s_addon_plans | rejectattr('wanted', 'eq', __k3s_addon_plan.wanted) | map(attribute='host') | sort }}
