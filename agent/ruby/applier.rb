# frozen_string_literal: true

require 'set'

module Bunraku
  module Agent
    # Applies single resources when the agent asks. It holds the whole catalog,
    # since a type may look at any resource, and even change it: concat and
    # datacat fill in files. A resource that is changed so becomes Ruby's.
    class Applier
      AUTOMATIC = { autorequire: false, autosubscribe: true, autobefore: false, autonotify: true }.freeze

      def initialize(data, environment, facts)
        @declared = Puppet::Resource::Catalog.from_data_hash(data)
        @declared.environment_instance = environment
        Puppet::Pops::Evaluator::DeferredResolver.resolve_and_replace(facts, @declared, environment, false)
        @owned = Set.new.compare_by_identity
        @altered = Set.new.compare_by_identity
        @providers = Set.new
      end

      # Builds the catalog, and describes the named resources and all that they generate.
      def take(refs)
        build(refs.to_set)
        @catalog.make_default_resources
        @original = Set.new.compare_by_identity.merge(@catalog.resources)
        watch_for_changes
        @catalog.resources.each(&:finish)
        Puppet::Util::Storage.load
        @transaction = Puppet::Transaction.new(@catalog, nil, Puppet::Graph::SequentialPrioritizer.new)
        @transaction.persistence.load if @transaction.persistence.enabled?(@catalog)

        failed = generate
        @owned.each(&:pre_run_check)
        { resources: describe_in_order, failed: failed }
      end

      def resolve(ref)
        @catalog.resource(ref)&.ref || ''
      end

      # Returns nil while no provider is suitable.
      def prepare(ref)
        resource = @catalog.resource(ref)
        return unless resource.suitable?

        prefetch(resource)
        generated = resource.respond_to?(:eval_generate) ? Array(resource.eval_generate) : []
        added = generated.reject { |child| @catalog.resource(child.ref) }.each { |child| add_generated(child, resource) }
        children = generated.map { |child| @catalog.resource(child.ref) }
        { resources: (added + take_altered).map { |each| describe(each) }, children: offspring(children) }
      end

      def evaluate(ref)
        resource = @catalog.resource(ref)
        @transaction.send(:resolve_resource, resource)
        status = @transaction.resource_harness.evaluate(resource)
        {
          events: status.events.map(&:to_data_hash),
          provider: status.provider_used,
          cancels_refresh: !status.failed? && status.events.any?(&:invalidate_refreshes),
          altered: take_altered.map { |each| describe(each) }
        }
      end

      def refresh(ref)
        @catalog.resource(ref).refresh
        true
      end

      def finish
        @providers.each do |provider|
          provider.post_resource_eval if provider.respond_to?(:post_resource_eval)
        rescue StandardError => e
          Puppet.err("the provider #{provider.name} failed after its last resource: #{e.message}")
        end
        @transaction.persistence.save if @transaction.persistence.enabled?(@catalog)
        Puppet::Util::Storage.store
        true
      end

      private

      def build(refs)
        @catalog = Puppet::Resource::Catalog.new(@declared.name, @declared.environment_instance, @declared.code_id)
        %i[version catalog_uuid catalog_format metadata recursive_metadata].each do |field|
          @catalog.public_send(:"#{field}=", @declared.public_send(field))
        end
        @catalog.add_class(*@declared.classes)
        built = {}.compare_by_identity
        @declared.resources.each { |resource| built[resource] = add(resource, refs.include?(resource.ref)) }
        @declared.edges.each { |edge| @catalog.add_edge(built[edge.source], built[edge.target]) }
      end

      def add(declared, owned)
        resource = declared.copy_as_resource
        resource.catalog = @catalog
        built = owned ? resource.to_ral : stand_in(resource)
        @catalog.add_resource(built)
        @owned << built if owned
        built
      end

      # Ruby may lack a type that Go has. Others can still refer to such a resource.
      def stand_in(resource)
        resource.to_ral
      rescue StandardError
        Puppet::Type.type(:component).new(Puppet::Resource.new(resource.type, resource.title))
      end

      # Returns whether generating failed.
      def generate
        generator = Puppet::Transaction::AdditionalResourceGenerator.new(@catalog, nil, nil)
        pending = @owned.to_a
        until pending.empty?
          pending.each { |resource| generator.generate_additional_resources(resource) }
          pending = take_altered
        end
        @owned.merge(@catalog.resources.reject { |resource| @original.include?(resource) })
        generator.resources_failed_to_generate
      end

      def watch_for_changes
        altered = @altered
        Puppet::Type.prepend(Module.new do
          define_method(:[]=) do |name, value|
            altered << self
            super(name, value)
          end
        end)
        Puppet::Property.prepend(Module.new do
          define_method(:should=) do |values|
            altered << resource
            super(values)
          end
        end)
      end

      # Takes charge of the declared resources that Ruby code has changed.
      def take_altered
        taken = @altered.select { |resource| @original.include?(resource) && !container?(resource) && @owned.add?(resource) }
        @altered.clear
        taken
      end

      def container?(resource)
        %i[component stage].include?(resource.type)
      end

      def prefetch(resource)
        provider = resource.provider.class
        @providers << provider
        @transaction.prefetch_if_necessary(resource)
        raise "its provider #{provider.name} could not prefetch" if @transaction.prefetch_failed_providers[resource.type][provider.name]
      end

      def add_generated(child, parent)
        child.merge_tags_from(parent)
        @catalog.add_resource(child)
        container = @catalog.container_of(parent)
        @catalog.add_edge(container, child) if container
        child.finish
        @owned << child
      end

      # Puts each child after the nearest of its ancestors among them.
      def offspring(children)
        by_name = children.to_h { |child| [child.name, child] }
        children.map do |child|
          ancestor = child.ancestors.filter_map { |name| by_name[name] }.find { |other| !other.equal?(child) }
          { ref: child.ref, after: ancestor&.ref }
        end
      end

      def describe_in_order
        previous = nil
        @catalog.resources.filter_map do |resource|
          previous = resource if @original.include?(resource)
          next unless @owned.include?(resource)

          describe(resource).merge(relations(resource), follows: previous&.ref, container: @catalog.container_of(resource)&.ref)
        end
      end

      def describe(resource)
        names = [resource[:alias], (resource.name if resource.isomorphic? && resource.name_var)].flatten
        {
          type: resource.type, title: resource.title.to_s, names: names.grep(String),
          tags: resource.tags.to_a, file: resource.file, line: resource.line,
          noop: resource.noop?, schedule: resource[:schedule], refreshable: resource.respond_to?(:refresh),
          self_refresh: resource.self_refresh? && !resource.deleting?
        }
      end

      def relations(resource)
        {
          relations: resource.builddepends.map { |edge| relation(edge, !edge.callback.nil?) },
          autorelations: AUTOMATIC.flat_map { |kind, refresh| resource.public_send(kind, @catalog).map { |edge| relation(edge, refresh) } }
        }
      end

      def relation(edge, refresh)
        { before: edge.source.ref, after: edge.target.ref, refresh: refresh }
      end
    end
  end
end
