"""Signed calls to a project's own URLs. Each delivery is a job."""
