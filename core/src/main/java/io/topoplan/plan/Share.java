package io.topoplan.plan;

/**
 * The part of a job that goes to one host, which is known by its number in a {@link SwitchTree}.
 */
record Share(int host, Planner planner, PlanRequest request) {}
