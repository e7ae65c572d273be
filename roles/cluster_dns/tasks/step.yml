---
# The phases and their order are a table in plugins/module_utils/_workflow. Each says which task file comes next.
- name: "{{ __cluster_dns.title }}"
  clusterdns.coredns._advance:
    selection: "{{ __cluster_dns_cluster.selection }}"
    results:
      k3s_addon: "{{ k3s_addon_result | default({}) }}"
      k3s_manifest: "{{ k3s_manifest_result | default({}) }}"
      kubeadm_patch: "{{ kubeadm_patch_result | default({}) }}"
  run_once: true
  delegate_to: localhost
  register: __cluster_dns
  vars:
    ansible_connection: local
    ansible_host: localhost

# One of step, probe, files, run, summary and findings.
- name: Go on
  ansible.builtin.include_tasks: "{{ __cluster_dns.next | default('idle') }}.yml"
