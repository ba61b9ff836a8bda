from gateway import keys

# The tests of rotation turn it on again, and real processes always have it on.
keys.follows_database = False
