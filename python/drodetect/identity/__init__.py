"""What drones broadcast about themselves: from samples and packets to sightings."""
