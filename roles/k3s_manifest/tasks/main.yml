---
- name: Write or remove the manifest
  clusterdns.coredns._server_files:
    plan: "{{ __k3s_manifest_server }}"
  loop: "{{ k3s_manifest_plan | default([{}]) }}"
  loop_control:
    loop_var: __k3s_manifest_server
    label: "{{ __k3s_manifest_server.host | default('') }}"
  run_once: true
  delegate_to: "{{ __k3s_manifest_server.host | default(inventory_hostname) }}"
  become: true
  register: __k3s_manifest_result
