---
# Not by delegation, under which an address that is made from inventory_hostname leads to the wrong host.
# A failure goes to the next step, which decides what follows.
- name: Work on the servers
  vars:
    __cluster_dns_server: "{{ __cluster_dns.call.servers[inventory_hostname] | default({}) }}"
  block:
    - name: Call the role that the plan names
      ansible.builtin.include_role:
        name: clusterdns.coredns.{{ __cluster_dns_server | ternary(__cluster_dns.call.role, 'cluster_dns') }}
        tasks_from: "{{ __cluster_dns_server | ternary(__cluster_dns.call.tasks_from, 'idle') }}"
        rolespec_validate: false
        apply:
          become: true
          # The plan's own diff has shown what the files hold.
          diff: "{{ ansible_diff_mode and ansible_verbosity > 0 }}"
          timeout: "{{ __cluster_dns.call.seconds }}"
          ignore_unreachable: true
      vars:
        k3s_addon_server: "{{ __cluster_dns_server }}"
        k3s_manifest_server: "{{ __cluster_dns_server }}"
        kubeadm_patch_server: "{{ __cluster_dns_server }}"
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        __cluster_dns: "{{ __cluster_dns | combine({'failure': ansible_failed_result}) }}"

- name: Hand in the results
  ansible.builtin.import_tasks: step.yml
