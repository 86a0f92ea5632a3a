- id: compatgen-check
  name: compatgen check
  description: Find the CUDA releases on which the sources stop compiling.
  entry: compatgen check
  language: python
  # A header's guards may lie in the files that include it, so the whole project is read.
  pass_filenames: false
  files: '(?i)(\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|cuh|inc|inl|ipp|tpp|txx)|(compatgen|pyproject)\.toml|CMakeLists\.txt)$'
