---
- name: Remove coredns-ha.yaml
  ansible.builtin.file:
    path: "{{ __k3s_manifest_server.directory }}/coredns-ha.yaml"
    state: absent
  delegate_to: "{{ __k3s_manifest_server.host }}"
  loop: "{{ k3s_manifest_servers }}"
  loop_control:
    loop_var: __k3s_manifest_server
    label: "{{ __k3s_manifest_server.host }}"
  register: k3s_manifest_result
