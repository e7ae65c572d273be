---
# The plan calls this for one server at a time.
- name: Restart k3s
  ansible.builtin.command:
    argv: "{{ k3s_addon_server.command }}"
  changed_when: true
  register: k3s_addon_result

- name: Wait for coredns.yaml, which k3s writes once its API is up
  ansible.builtin.wait_for:
    path: "{{ k3s_addon_server.directory }}/coredns.yaml"
    timeout: "{{ k3s_addon_server.timeout }}"
    msg: k3s has not written coredns.yaml since its restart; see its log
  register: k3s_addon_result
