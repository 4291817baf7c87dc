"""What all of camer uses: errors, text, secrets, tokens and git. It may be imported from anywhere."""
