from agentdescent.sharing import DataParallel as DataParallel
from agentdescent.sharing import Lease as Lease
from agentdescent.sharing import Parallelism as Parallelism
from agentdescent_rules import ClusterParallel as ClusterParallel
from agentdescent_rules import TensorParallel as TensorParallel
