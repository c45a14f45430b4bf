"""Where pieces and a batch's files are worked on: in this process, in others, or on a cluster."""
