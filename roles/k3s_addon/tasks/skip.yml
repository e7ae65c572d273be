---
- name: Write coredns.yaml.skip, so that k3s stops applying its add-on
  ansible.builtin.copy:
    src: coredns.yaml.skip
    dest: "{{ k3s_addon_server.directory }}/coredns.yaml.skip"
    mode: "0600"
  register: k3s_addon_result
