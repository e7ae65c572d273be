---
- name: Remove corednsdeploymentzz-clusterdns+strategic.yaml
  ansible.builtin.file:
    path: "{{ __kubeadm_patch_server.directory }}/corednsdeploymentzz-clusterdns+strategic.yaml"
    state: absent
  delegate_to: "{{ __kubeadm_patch_server.host }}"
  loop: "{{ kubeadm_patch_servers }}"
  loop_control:
    loop_var: __kubeadm_patch_server
    label: "{{ __kubeadm_patch_server.host }}"
  register: kubeadm_patch_result
