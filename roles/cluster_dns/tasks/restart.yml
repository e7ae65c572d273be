---
# k3s stages its own manifest only when it starts, and the restore needs that manifest.
- name: Stop disabling the add-on
  ansible.builtin.import_tasks: addon_files.yml

- name: Check the files
  ansible.builtin.import_tasks: step.yml
  vars:
    __cluster_dns_step: allow_restarts
    __cluster_dns_title: Check that every server is ready to restart

- name: Restart k3s, one server at a time
  clusterdns.coredns._k3s_restart:
    service: "{{ __cluster_dns_server.service }}"
    staged_path: "{{ __cluster_dns_server.staged_path }}"
    timeout: "{{ __cluster_dns_server.timeout }}"
  loop: "{{ __cluster_dns.run.restarts }}"
  loop_control:
    loop_var: __cluster_dns_server
    label: "{{ __cluster_dns_server.host }}"
    break_when: __cluster_dns_restart is failed
  run_once: true
  delegate_to: "{{ __cluster_dns_server.host }}"
  become: true
  register: __cluster_dns_restart

- name: Observe and plan again
  ansible.builtin.import_tasks: plan.yml

- name: Follow the new plan
  ansible.builtin.import_tasks: course.yml
