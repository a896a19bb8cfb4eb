"""From a repository to the config that `init` proposes for it. Each guess names the line that it rests on."""
