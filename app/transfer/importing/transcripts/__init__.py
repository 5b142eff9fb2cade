"""The transcripts that coding agents keep of their sessions."""
