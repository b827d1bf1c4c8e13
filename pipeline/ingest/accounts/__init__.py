"""An account is one file's telling of one run. These are its parts, which every format builds alike."""
