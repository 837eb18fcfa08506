about: The referee names an operator that makes one pod of three and says nothing
cluster: mute
bed: bare
breaks: [never-silent]
steps:
  - include: three-wanted
  - include: by-hand-pod
