package io.topoplan.plan.internal.hosts;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * What is free on each host, indexed by kind and free GPUs. A kind of eight GPUs has at most 255
 * such groups, however many hosts there are. Not safe to change while another thread reads it.
 */
public final class FreeHosts {
  /** The hosts that have the same GPUs free, by the id of the branch that they hang from. */
  static final class Group {
    final Offer gpus;
    final Map<Integer, SortedSet<Integer>> hostsByBranch = new LinkedHashMap<>();
    int size;

    Group(Offer gpus) {
      this.gpus = gpus;
    }
  }

  public static final Vacancy NOTHING = Vacancy.of(List.of(), CpuSet.empty());

  final NetworkTree tree;
  final List<NodeModel> kinds;
  private final List<NodeModel> models;
  private final Offer[] offers;
  private final @Nullable Group[] groupOf;
  private final Map<Offer, Group> groups = new LinkedHashMap<>();

  /** Equal offers share one instance, which saves memory and makes them quick to compare. */
  private final Interner<Offer> known = Interners.newWeakInterner();

  /** For each branch, the free GPUs of its own hosts, and how many of those hosts are not idle. */
  private final int[] freeGpus;

  private final int[] inUse;

  /** Takes each host's kind, and its vacancy or null for an idle one. */
  public FreeHosts(
      NetworkTree tree, List<NodeModel> models, IntFunction<@Nullable Vacancy> vacancies) {
    this.tree = tree;
    this.models = models;
    this.kinds = ImmutableSet.copyOf(models).asList();
    this.offers = new Offer[models.size()];
    this.groupOf = new Group[models.size()];
    this.freeGpus = new int[tree.branches().size()];
    this.inUse = new int[freeGpus.length];
    for (int host = 0; host < offers.length; host++) {
      enter(host, vacancies.apply(host));
    }
  }

  public void set(int host, Vacancy vacancy) {
    count(host, -1);
    Group group = groupOf[host];
    if (group != null) {
      int branch = tree.parentOf(host).id();
      Set<Integer> siblings = requireNonNull(group.hostsByBranch.get(branch));
      siblings.remove(host);
      if (siblings.isEmpty()) {
        group.hostsByBranch.remove(branch);
      }
      if (--group.size == 0) {
        groups.remove(group.gpus);
      }
      groupOf[host] = null;
    }
    enter(host, vacancy);
  }

  private void enter(int host, @Nullable Vacancy vacancy) {
    Offer offer = known.intern(new Offer(models.get(host), vacancy));
    offers[host] = offer;
    count(host, 1);
    if (offer.freeGpus() > 0) {
      Group group = groups.computeIfAbsent(known.intern(offer.ofGpusAlone()), Group::new);
      group
          .hostsByBranch
          .computeIfAbsent(tree.parentOf(host).id(), unused -> new TreeSet<>())
          .add(host);
      group.size++;
      groupOf[host] = group;
    }
  }

  private void count(int host, int sign) {
    int branch = tree.parentOf(host).id();
    Offer offer = offers[host];
    freeGpus[branch] += sign * offer.freeGpus();
    inUse[branch] += offer.freeGpus() < offer.node.gpus.idleCount() ? sign : 0;
  }

  /** Returns a copy in which only some hosts have anything free. */
  public FreeHosts only(IntPredicate hosts) {
    return new FreeHosts(tree, models, host -> hosts.test(host) ? offers[host].vacancy : NOTHING);
  }

  /** Returns how many GPUs are free in all. */
  public long freeGpus() {
    return Arrays.stream(freeGpus).asLongStream().sum();
  }

  List<Offer> offers() {
    return Arrays.asList(offers);
  }

  Collection<Group> groups() {
    return groups.values();
  }

  int freeGpusUnder(int branch) {
    return freeGpus[branch];
  }

  /** Returns whether a branch is an idle block, of which so many GPUs would leave most unused. */
  boolean wouldBreakBlock(int branch, long gpus) {
    return inUse[branch] == 0
        && 2 * gpus <= freeGpus[branch]
        && tree.branches().get(branch).device().block();
  }
}
