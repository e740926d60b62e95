# frozen_string_literal: true

# The first process loads Puppet and then only forks. Each fork serves one site.
module Bunraku
  Site.prepare
  ResourceTypes.install
  Functions.install
  Guard.install
  FileGuard.install
  Library.install
  State.install
  LibraryState.install
  Dependencies.add_loaded_features

  serve_forks do
    site = channel.read or exit!(0)
    # A limit can only be lowered.
    Process.setrlimit(:DATA, [site['memory_limit'], *Process.getrlimit(:DATA)].min)
    Site.adopt(site)
  end
  Call.serve
end
