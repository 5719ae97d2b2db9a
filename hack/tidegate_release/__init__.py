"""The release toolkit: backports, audits and release notes for any git repository."""
