# The archives, the .deb and .rpm packages, and their checksums. See docs/installing.md.
version: 2
project_name: ibdump-analyze
# The hooks write beside it, since it must be empty when the build starts.
dist: dist/release

before:
  hooks:
    - mkdir -p dist/extras/man dist/extras/completions
    - go build -pgo=off -o dist/extras/native ./cmd/ibdump-analyze
    - sh -c 'dist/extras/native man > dist/extras/man/ibdump-analyze.1 && gzip -9nf dist/extras/man/ibdump-analyze.1'
    - sh -ec 'for shell in bash zsh fish; do dist/extras/native completion $shell > dist/extras/completions/ibdump-analyze.$shell; done'
    - sh -c 'go run ./internal/cmd/notices > dist/extras/NOTICES'

builds:
  - main: ./cmd/ibdump-analyze
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    # The program has the version that Go derives from git, as after "go install".
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    # Every file has the commit's time, so that the hour of the build does not show.
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: &name "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    builds_info: {mode: 0o755, owner: root, group: root, mtime: "{{ .CommitDate }}"}
    files:
      - {src: LICENSE, info: &text {mode: 0o644, owner: root, group: root, mtime: "{{ .CommitDate }}"}}
      - {src: dist/extras/NOTICES, strip_parent: true, info: *text}
      - {src: dist/extras/man/*, dst: man, strip_parent: true, info: *text}
      - {src: dist/extras/completions/*, dst: completions, strip_parent: true, info: *text}

nfpms:
  - file_name_template: *name
    formats: [deb, rpm]
    section: net
    priority: optional
    maintainer: The ibdump-analyze authors
    homepage: https://github.com/ibdump-analyze/ibdump-analyze
    license: MIT
    description: |-
      Say why an RDMA connection failed, stalled or crawled
      Reads InfiniBand, RoCE and iWARP captures, and names the cause with the
      frames that show it and the step to take next.
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: dist/extras/man/ibdump-analyze.1.gz, dst: /usr/share/man/man1/ibdump-analyze.1.gz, file_info: *text}
      - {src: dist/extras/completions/ibdump-analyze.bash, dst: /usr/share/bash-completion/completions/ibdump-analyze, file_info: *text}
      - {src: dist/extras/completions/ibdump-analyze.fish, dst: /usr/share/fish/vendor_completions.d/ibdump-analyze.fish, file_info: *text}
      - {src: dist/extras/completions/ibdump-analyze.zsh, dst: /usr/share/zsh/vendor-completions/_ibdump-analyze, file_info: *text, packager: deb}
      - {src: dist/extras/completions/ibdump-analyze.zsh, dst: /usr/share/zsh/site-functions/_ibdump-analyze, file_info: *text, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/ibdump-analyze/copyright, file_info: *text}
      - {src: dist/extras/NOTICES, dst: /usr/share/doc/ibdump-analyze/NOTICES, file_info: *text}
    # Only live capture from an RDMA device loads libibverbs.
    overrides:
      deb:
        dependencies: [libc6]
        suggests: [libibverbs1, ibverbs-providers]
      rpm:
        dependencies: [glibc]
        suggests: [libibverbs]

checksum:
  name_template: SHA256SUMS

changelog:
  disable: true

release:
  disable: true
