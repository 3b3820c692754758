# The .deb and the .rpm. internal/cmd/release runs nFPM in a folder that holds the sources named here.
name: ibdump-analyze
version: ${PACKAGE_VERSION}
arch: ${PACKAGE_ARCH}
platform: linux
section: net
priority: optional
maintainer: The ibdump-analyze authors
homepage: https://github.com/ibdump-analyze/ibdump-analyze
license: MIT
description: |-
  Say why an RDMA connection failed, stalled or crawled
  Reads InfiniBand, RoCE and iWARP captures, and names the cause with the
  frames that show it and the step to take next.

contents:
  - src: ibdump-analyze
    dst: /usr/bin/ibdump-analyze
    file_info: {mode: 0o755}
  - src: man/ibdump-analyze.1.gz
    dst: /usr/share/man/man1/ibdump-analyze.1.gz
  - src: completions/ibdump-analyze.bash
    dst: /usr/share/bash-completion/completions/ibdump-analyze
  - src: completions/ibdump-analyze.fish
    dst: /usr/share/fish/vendor_completions.d/ibdump-analyze.fish
  - src: completions/ibdump-analyze.zsh
    dst: /usr/share/zsh/vendor-completions/_ibdump-analyze
    packager: deb
  - src: completions/ibdump-analyze.zsh
    dst: /usr/share/zsh/site-functions/_ibdump-analyze
    packager: rpm
  - src: LICENSE
    dst: /usr/share/doc/ibdump-analyze/copyright
  - src: NOTICES
    dst: /usr/share/doc/ibdump-analyze/NOTICES

# Only live capture from an RDMA device loads libibverbs.
overrides:
  deb:
    depends: [libc6]
    suggests: [libibverbs1, ibverbs-providers]
  rpm:
    depends: [glibc]
    suggests: [libibverbs]
