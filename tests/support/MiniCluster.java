import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/**
 * Runs two name nodes and a data node on loopback until stdin ends.
 *
 * <p>The arguments are a folder and then settings as NAME=VALUE. It prints the name nodes' ports.
 * Each line on stdin is the number of the name node to make active, and is echoed when that is done.
 */
public class MiniCluster {
  public static void main(String[] arguments) throws Exception {
    Configuration conf = new HdfsConfiguration();
    for (int i = 1; i < arguments.length; i++) {
      String[] setting = arguments[i].split("=", 2);
      conf.set(setting[0], setting[1]);
    }
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(conf, new File(arguments[0], "dfs"))
            .nnTopology(MiniDFSNNTopology.simpleHATopology())
            .build();
    cluster.transitionToActive(0);
    System.out.println(cluster.getNameNodePort(0) + " " + cluster.getNameNodePort(1));
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      int next = Integer.parseInt(line);
      cluster.transitionToStandby(1 - next);
      cluster.transitionToActive(next);
      System.out.println(next);
    }
    Runtime.getRuntime().halt(0);
  }
}
