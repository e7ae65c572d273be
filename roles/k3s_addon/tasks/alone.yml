---
# Both roles come here when they are used alone. The add-on is off before the manifest comes, and until it has gone.
- name: Plan
  ansible.builtin.import_tasks: plan.yml

- name: Name the variables that are ignored
  ansible.builtin.debug:
    msg: "{{ __k3s_addon_plan.note }}"
  when: __k3s_addon_plan.note != ''

- name: Change the files
  become: true
  any_errors_fatal: true
  vars:
    k3s_addon_server: &in_manifests
      directory: "{{ __k3s_addon_plan.manifests_dir }}"
    __k3s_addon_in_drop_ins:
      directory: "{{ __k3s_addon_plan.drop_in_dir }}"
  block:
    - name: Create the manifests directory
      ansible.builtin.import_tasks: directory.yml
      when: __k3s_addon_plan.steps.skip

    - name: Mask the add-on
      ansible.builtin.import_tasks: skip.yml
      when: __k3s_addon_plan.steps.skip

    - name: Disable the add-on in the config
      ansible.builtin.import_tasks: disable.yml
      vars:
        k3s_addon_server: "{{ __k3s_addon_in_drop_ins }}"
      when: __k3s_addon_plan.steps.disable

    - name: Write the manifest
      ansible.builtin.include_role:
        name: clusterdns.coredns.k3s_manifest
        tasks_from: write
      vars:
        k3s_manifest_server:
          directory: "{{ __k3s_addon_plan.manifests_dir }}"
          content: "{{ __k3s_addon_plan.wanted.manifest }}"
      when: __k3s_addon_plan.steps.write

    - name: Remove the manifest
      ansible.builtin.include_role:
        name: clusterdns.coredns.k3s_manifest
        tasks_from: remove
      vars:
        k3s_manifest_server: *in_manifests
      when: __k3s_addon_plan.steps.remove

    - name: Stop disabling the add-on in the config
      ansible.builtin.import_tasks: enable.yml
      vars:
        k3s_addon_server: "{{ __k3s_addon_in_drop_ins }}"
      when: __k3s_addon_plan.steps.enable

    - name: Unmask the add-on
      ansible.builtin.import_tasks: unskip.yml
      when: __k3s_addon_plan.steps.unskip
