---
# One host does the work of all servers, by delegation. A failure goes to the next step, which decides what follows.
- name: Work on the servers
  block:
    - name: Call the role that the plan names
      ansible.builtin.include_role:
        name: clusterdns.coredns.{{ __cluster_dns.call.role }}
        tasks_from: "{{ __cluster_dns.call.tasks_from }}"
        rolespec_validate: false
        apply:
          become: true
          # The plan's own diff has shown what the files hold.
          diff: "{{ ansible_diff_mode and ansible_verbosity > 0 }}"
          timeout: "{{ __cluster_dns.call.seconds }}"
          ignore_unreachable: true
      run_once: true
      vars:
        k3s_addon_servers: "{{ __cluster_dns.call.servers }}"
        k3s_manifest_servers: "{{ __cluster_dns.call.servers }}"
        kubeadm_patch_servers: "{{ __cluster_dns.call.servers }}"
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        __cluster_dns: "{{ __cluster_dns | combine({'failure': ansible_failed_result}) }}"
      run_once: true

- name: Hand in the results
  ansible.builtin.import_tasks: step.yml
