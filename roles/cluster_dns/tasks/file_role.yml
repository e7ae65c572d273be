---
- name: Call the role
  ansible.builtin.include_role:
    name: clusterdns.coredns.{{ __cluster_dns_work.role }}
    tasks_from: "{{ __cluster_dns_work.tasks_from }}"
    rolespec_validate: false
    apply:
      become: true
      # The plan's own diff has shown what the files hold.
      diff: "{{ ansible_diff_mode and ansible_verbosity > 0 }}"
      timeout: "{{ __cluster_dns_work.seconds }}"
      # No rescue catches an unreachable host, so the next task turns it into a failure.
      ignore_unreachable: true
  vars:
    k3s_addon_servers: "{{ __cluster_dns_work.servers }}"
    k3s_manifest_servers: "{{ __cluster_dns_work.servers }}"
    kubeadm_patch_servers: "{{ __cluster_dns_work.servers }}"

# A server that comes back must not get the next file without this one. An undo does what it can for the others.
- name: Go on only if every server was reached
  ansible.builtin.assert:
    that: >-
      __cluster_dns_stage == 'undo'
      or not __cluster_dns_outcome.results | default([]) | select('unreachable') | list
    fail_msg: A server is unreachable.
    quiet: true
  vars:
    __cluster_dns_register: "{{ __cluster_dns_work.role }}_result"
    __cluster_dns_outcome: "{{ lookup('ansible.builtin.vars', __cluster_dns_register, default={}) }}"
