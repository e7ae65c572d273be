---
- name: Write coredns-ha.yaml.skip, so that k3s does not apply the last manifest over the change
  ansible.builtin.copy:
    src: coredns-ha.yaml.skip
    dest: "{{ __k3s_manifest_server.directory }}/coredns-ha.yaml.skip"
    mode: "0600"
  delegate_to: "{{ __k3s_manifest_server.host }}"
  loop: "{{ k3s_manifest_servers }}"
  loop_control:
    loop_var: __k3s_manifest_server
    label: "{{ __k3s_manifest_server.host }}"
  register: k3s_manifest_result
