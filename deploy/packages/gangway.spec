# scripts/package defines `tree`, the portable tree that is packed as it is, `gangway_version` and `sources`.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# Rocky Linux 8's rpm reads these.
%global _binary_payload w6.xzdio
%global _binary_filedigest_algorithm 8
%global _buildhost localhost

Name: gangway
Version: %{gangway_version}
Release: 1
Summary: Batch scheduler that runs Slurm and PBS scripts
License: Apache-2.0, with bundled libraries under their own licences
# The bundled libraries must satisfy no other package.
AutoReqProv: no
Requires: libc.so.6(GLIBC_2.28)(64bit)
Recommends: ca-certificates, tzdata

%description
%include %{sources}/description

%install
mkdir -p %{buildroot}/usr/lib64
cp -a '%{tree}'/. %{buildroot}/usr
mv %{buildroot}/usr/lib/security %{buildroot}/usr/lib64
gzip -9n %{buildroot}/usr/share/man/man1/*

%post -f %{sources}/postinst

%preun -f %{sources}/prerm

%files
/usr/bin/*
/usr/lib/gangway
/usr/lib64/security/*
/usr/libexec/gangway
/usr/share/bash-completion/completions/*
/usr/share/zsh/site-functions/*
/usr/share/man/man1/*
%dir /usr/share/doc/gangway
%doc /usr/share/doc/gangway/[!lL]*
%license /usr/share/doc/gangway/[lL]*
