"""What the commands and the API's calls do, from their inputs to their finished outputs."""
