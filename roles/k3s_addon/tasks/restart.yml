---
# The plan calls this for one server at a time.
- name: Restart k3s
  ansible.builtin.command:
    argv: "{{ __k3s_addon_server.command }}"
  changed_when: true
  delegate_to: "{{ __k3s_addon_server.host }}"
  loop: "{{ k3s_addon_servers }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host }}"
  register: k3s_addon_result

- name: Wait for coredns.yaml, which k3s writes once its API is up
  ansible.builtin.wait_for:
    path: "{{ __k3s_addon_server.directory }}/coredns.yaml"
    timeout: "{{ __k3s_addon_server.timeout }}"
    msg: k3s has not written coredns.yaml since its restart; see its log
  delegate_to: "{{ __k3s_addon_server.host }}"
  loop: "{{ k3s_addon_servers }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host }}"
  register: k3s_addon_result
