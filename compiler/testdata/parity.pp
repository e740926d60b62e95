# Where a result is not an error, it is Puppet 8.10's.

#== the type of an integer beyond 64 bits has it for its bounds
#! facts {"big": 100000000000000000000, "negative": -100000000000000000000}
$type = type($facts['big'])
notice($type, type([$facts['big'], 1], reduced), type($facts['big'], generalized))
notice($type <= Integer[0], $type <= Integer[0, 5], $type == Integer, 1 =~ $type, $facts['big'] =~ $type, $facts['negative'] =~ $type)
notify { 'type': message => $type }
#> notice: Integer[100000000000000000000, 100000000000000000000] Array[Integer[1, 100000000000000000000], 2, 2] Integer
#> notice: true false false false true false
#> Notify[type] {"message":{"__ptype":"Pcore::IntegerType","from":100000000000000000000,"to":100000000000000000000}}

#== component is a resource type
notice(defined('component'), defined(Component))
#> notice: true true

#== the setting ciphers
notice($settings::ciphers.split(':')[0])
#> notice: ECDHE-ECDSA-AES128-GCM-SHA256

#== find_file keeps a path as it is written
notice(find_file('m/./a'), find_file('m/d/../a'), find_file('m/d//b'), find_file('m/d/'), find_file('m//a'), find_template('m/./t.epp'))
notice([find_file('m'), find_file('m/missing/../a'), find_file('m/a/')] == [undef, undef, undef], file(find_file('m/./a')).strip)
#-- modules/m/files/a
text
#-- modules/m/files/d/b
#-- modules/m/templates/t.epp
#> notice: modules/m/files/./a modules/m/files/d/../a modules/m/files/d//b modules/m/files/d/ modules/m/files/a modules/m/templates/./t.epp
#> notice: true text

#== a URI as Ruby inspects it
notice(sprintf('%p', URI('http://a')), [{ 'a' => URI('urn:a') }].join)
#> notice: #<URI::HTTP http://a> {"a"=>#<URI::Generic urn:a>}

#== %p of a type, for which Puppet prints a memory address
notice(sprintf('%p', Integer[1]))
#> error: line 1: the type Integer[1] has no defined text here, as Puppet would print the internals of a Ruby object: convert it with String() first

#== String of an array of times, for which Puppet prints a memory address
notice(String([Timestamp(1)]))
#> error: line 1: cannot make a String: a Timestamp has no defined text here, as Puppet would print the internals of a Ruby object: convert it with String() first

#== join of a hash of objects, for which Puppet prints a memory address
notice([{ 'a' => Deferred('f') }].join)
#> error: line 1: a Deferred has no defined text here, as Puppet would print the internals of a Ruby object: convert it with String() first

#== the text of a TypeSet, which in Puppet depends on what is loaded
type Set = TypeSet[{ pcore_version => '1.0.0', types => { Number => Integer } }]
notice(1 =~ Set::Number)
notice("${Set}")
#> notice: true
#> error: line 3: the type TypeSet[{name => 'Set'}] has no defined text, as it is a TypeSet, holds one, or is an alias within one

#== two modules in one directory define a plain function differently
notice(whose())
#-- modules/a/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'a'; end }
#-- modules/b/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'b'; end }
#> error: line 1: ambiguous function: the modules a and b define whose() differently, and Puppet would take either; remove one, or list one under dependencies in the calling module's metadata.json

#== copies of one plain function are not ambiguous, nor is one later in the modulepath
notice(whose())
#-- environment.conf
modulepath = modules:other
#-- modules/b/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'copy'; end }
#-- modules/c/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'copy'; end }
#-- other/a/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'a'; end }
#> notice: copy

#== a Ruby function calls its own module's plain function
notice(b::outer())
#-- modules/a/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'a'; end }
#-- modules/b/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'b'; end }
#-- modules/b/lib/puppet/functions/b/outer.rb
Puppet::Functions.create_function(:'b::outer') { def outer; call_function('whose'); end }
#> notice: b

#== scope.call_function does not prefer the function's own module
notice(b::outer())
#-- modules/a/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'a'; end }
#-- modules/b/lib/puppet/functions/whose.rb
Puppet::Functions.create_function(:whose) { def whose; 'b'; end }
#-- modules/b/lib/puppet/functions/b/outer.rb
Puppet::Functions.create_function(:'b::outer') { def outer; closure_scope.call_function('whose', []); end }
#> error: line 1: ambiguous function: the modules a and b define whose() differently, and Puppet would take either; remove one, or list one under dependencies in the calling module's metadata.json

#== $::caller_module_name counts as defined
notice(defined('$::caller_module_name'))
#> notice: true

#== a comparison that an Init of one argument rejects gives undef
notify { 'operators': message => [Regexp <= Init[Boolean], Regexp < Init[Boolean], Init[Boolean] > Regexp, Init[Boolean] >= Regexp, Regexp == Init[Boolean], Init[Boolean] == Regexp, Init[Boolean] != Regexp] }
notify { 'constructors': message => [Regexp <= Init[Integer], Regexp <= Init[Integer, 2], Regexp <= Init[Timespan], Regexp <= Init[Type], Regexp <= Init[Regexp], Init[String] <= Init[Boolean], Regexp <= Init[URI], Regexp <= Init[Binary]] }
notify { 'nested': message => [Array[Regexp] <= Array[Init[Boolean]], Regexp <= Optional[Init[Boolean]], Regexp <= Variant[Init[Boolean], Undef], Variant[Regexp, Binary] <= Init[Boolean], Optional[Regexp] <= Init[Boolean], Regexp <= NotUndef[Init[Boolean]], Type[Regexp] <= Type[Init[Boolean]], Tuple[Regexp] <= Tuple[Init[Boolean]]] }
#> Notify[operators] {"message":[null,null,null,null,null,false,true]}
#> Notify[constructors] {"message":[false,null,false,null,true,false,null,false]}
#> Notify[nested] {"message":[null,null,false,false,null,null,null,false]}
